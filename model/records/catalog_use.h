#pragma once

#include <tuple>
#include <vector>

#include "model/records/catalog.h"

namespace kernlane {

/// The entries of a catalog that are still needed. Keeping one also keeps all that it refers to.
class CatalogUse {
 public:
  explicit CatalogUse(const Catalog& catalog) : catalog_(catalog) {}

  void keep(StringId id) { mark(id); }
  void keep(ProcessId id) { mark(id); }
  void keep(DeviceId id);
  void keep(ThreadId id);
  void keep(TrackId id);
  void keep(StackId id);
  void keep(DescriptorId id);
  void keep(const Descriptor& descriptor);

  template <class Id>
  bool keeps(Id id) const {
    const std::vector<bool>& marks = std::get<Marks<Id>>(marks_).byId;
    return indexOf(id) < marks.size() && marks[indexOf(id)];
  }

 private:
  template <class Id>
  struct Marks {
    std::vector<bool> byId;
  };

  /// Returns false if it was kept already.
  template <class Id>
  bool mark(Id id) {
    if (keeps(id)) return false;
    std::vector<bool>& marks = std::get<Marks<Id>>(marks_).byId;
    if (indexOf(id) >= marks.size()) marks.resize(indexOf(id) + 1);
    marks[indexOf(id)] = true;
    return true;
  }

  const Catalog& catalog_;
  std::tuple<Marks<StringId>, Marks<ProcessId>, Marks<DeviceId>, Marks<ThreadId>, Marks<TrackId>, Marks<StackId>,
             Marks<DescriptorId>>
      marks_;
};

}  // namespace kernlane
