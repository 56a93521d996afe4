#include "model/records/catalog_use.h"

namespace kernlane {

void CatalogUse::keep(DeviceId id) {
  if (id != DeviceId::None && mark(id)) keep(catalog_.devices[id].process);
}

void CatalogUse::keep(ThreadId id) {
  if (id != ThreadId::None && mark(id)) keep(catalog_.threads[id].process);
}

void CatalogUse::keep(TrackId id) {
  if (!mark(id)) return;
  const TrackKey& key = catalog_.tracks[id];
  keep(key.process);
  keep(key.thread);
  keep(key.device);
  keep(key.name);
}

void CatalogUse::keep(StackId id) {
  for (; id != StackId::None && mark(id); id = catalog_.stacks[id].caller) {
    keep(catalog_.stacks[id].function);
    keep(catalog_.stacks[id].file);
  }
}

void CatalogUse::keep(DescriptorId id) {
  if (mark(id)) keep(catalog_.descriptors[id]);
}

void CatalogUse::keep(const Descriptor& descriptor) {
  keep(descriptor.name);
  keep(descriptor.detail);
  keep(descriptor.stack);
}

}  // namespace kernlane
