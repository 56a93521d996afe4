#include "collector/in_process/base/loaded_objects.h"

namespace kernlane::wire {
namespace {

std::span<const Elf64_Phdr> segmentsOf(const dl_phdr_info& object) { return {object.dlpi_phdr, object.dlpi_phnum}; }

const Elf64_Dyn* dynamicSectionOf(const dl_phdr_info& object) {
  for (const Elf64_Phdr& segment : segmentsOf(object)) {
    if (segment.p_type == PT_DYNAMIC) return reinterpret_cast<const Elf64_Dyn*>(object.dlpi_addr + segment.p_vaddr);
  }
  return nullptr;
}

std::uint32_t gnuHashOf(const char* name) {
  std::uint32_t hash = 5381;
  for (; *name != '\0'; ++name) hash = hash * 33 + static_cast<unsigned char>(*name);
  return hash;
}

}  // namespace

LoadedObject::LoadedObject(const dl_phdr_info& info) : LoadedObject(info.dlpi_addr, dynamicSectionOf(info)) {}

LoadedObject::LoadedObject(std::uintptr_t base, const Elf64_Dyn* dynamicSection) : base_(base) {
  const Elf64_Rela* calls = nullptr;
  const Elf64_Rela* data = nullptr;
  std::size_t callCount = 0;
  std::size_t dataCount = 0;
  std::size_t relativeCount = 0;
  for (const Elf64_Dyn* entry = dynamicSection; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    const std::uintptr_t value = entry->d_un.d_val;
    const auto point = [&]<class Item>(const Item*& table) {
      // The loader adds the base to these addresses, unless the section is read-only, as the vDSO's is.
      table = reinterpret_cast<const Item*>(value < base ? base + value : value);
    };
    switch (entry->d_tag) {
      case DT_SYMTAB: point(symbols_); break;
      case DT_STRTAB: point(names_); break;
      case DT_VERSYM: point(versions_); break;
      case DT_GNU_HASH: point(gnuHash_); break;
      case DT_HASH: point(systemVHash_); break;
      case DT_JMPREL: point(calls); break;
      case DT_RELA: point(data); break;
      case DT_PLTRELSZ: callCount = value / sizeof(Elf64_Rela); break;
      case DT_RELASZ: dataCount = value / sizeof(Elf64_Rela); break;
      case DT_RELACOUNT: relativeCount = value; break;
      default: break;
    }
  }
  callRelocations_ = {calls, callCount};
  if (relativeCount < dataCount) dataRelocations_ = {data + relativeCount, dataCount - relativeCount};
}

bool LoadedObject::defines(std::uint32_t index, const char* name) const {
  constexpr Elf64_Half kHiddenVersion = 0x8000;
  return symbols_[index].st_shndx != SHN_UNDEF && (versions_ == nullptr || (versions_[index] & kHiddenVersion) == 0) &&
         isSameName(symbolName(index), name);
}

const Elf64_Sym* LoadedObject::definitionOf(const char* name) const {
  if (gnuHash_ == nullptr) {
    // Few objects have only the older table, so it serves just to count their symbols.
    for (std::uint32_t index = 1; systemVHash_ != nullptr && index < systemVHash_[1]; ++index) {
      if (defines(index, name)) return &symbols_[index];
    }
    return nullptr;
  }
  // The table has a header of four words, a Bloom filter of 64-bit words, buckets, and then each symbol's hash. The
  // lowest bit of a hash marks the last symbol of a bucket.
  const std::uint32_t bucketCount = gnuHash_[0];
  const std::uint32_t firstHashed = gnuHash_[1];
  const std::uint32_t* buckets = gnuHash_ + 4 + 2 * std::size_t{gnuHash_[2]};
  const std::uint32_t hash = gnuHashOf(name);
  for (std::uint32_t index = bucketCount != 0 ? buckets[hash % bucketCount] : 0; index != 0; ++index) {
    const std::uint32_t stored = buckets[bucketCount + index - firstHashed];
    if ((stored | 1) == (hash | 1) && defines(index, name)) return &symbols_[index];
    if ((stored & 1) != 0) break;
  }
  return nullptr;
}

void* LoadedObject::addressOf(const char* name) const {
  const Elf64_Sym* symbol = definitionOf(name);
  if (symbol == nullptr) return nullptr;
  void* address = reinterpret_cast<void*>(base_ + symbol->st_value);
  return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? reinterpret_cast<void* (*)()>(address)() : address;
}

const Elf64_Phdr* segmentHolding(const dl_phdr_info& object, std::uintptr_t address, std::uint32_t type) {
  for (const Elf64_Phdr& segment : segmentsOf(object)) {
    if (segment.p_type == type && address - (object.dlpi_addr + segment.p_vaddr) < segment.p_memsz) return &segment;
  }
  return nullptr;
}

void* findSymbol(const char* name) {
  void* address = nullptr;
  anyLoadedObject([&](const dl_phdr_info& object) {
    address = LoadedObject(object).addressOf(name);
    return address != nullptr;
  });
  return address;
}

}  // namespace kernlane::wire
