#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "collector/shared/wire/messages.h"

/// The program's own MPI, which we know only by its binary interface. We link to none, and send nothing through it.
namespace kernlane::mpi {

/// No function of MPI's takes more than twelve integers or pointers, so this one signature hands any call on unchanged.
using AnyFunction = int(long, long, long, long, long, long, long, long, long, long, long, long);

/// What the two families of MPI do differently.
struct Interface {
  std::size_t handleSize;
  std::size_t statusSize;
  std::size_t sourceAt;  ///< In a status. The tag follows.
  long ignoredStatus;
  long inPlace;
  int noProcess;
  void (*readCount)(const std::byte* status, wire::MpiPart& part);

  std::uint64_t handle(long argument) const {
    return handleSize == sizeof(long) ? static_cast<std::uint64_t>(argument) : static_cast<std::uint32_t>(argument);
  }
  std::uint64_t handleAt(long array, std::size_t position = 0) const;
  /// Fills in what a receive got, and from whom. Of a send's status that is nonsense, which the recorder ignores.
  void readStatus(long statuses, std::size_t position, wire::MpiPart& part) const;
};

/// Looks for an MPI among the loaded objects, if those calls are wanted. Returns whether it found a new one.
bool findLibrary();
/// Whether this code is that library's. A second MPI, or a tool's wrapper, may have another binary interface.
bool isInLibrary(const void* code);

/// Null unless an MPI that we know has been found.
extern constinit std::atomic<const Interface*> interface;

/// Each of these must be given only handles that MPI has just accepted, or it would end the program.
std::uint64_t bytesInOne(std::uint64_t type);
int ranksIn(std::uint64_t communicator);
void announceWorld();
/// A program that starts MPI by sessions has no MPI_COMM_WORLD, so the ranks of the world are asked of a session.
void noteSession(std::uint64_t session);
void forgetSession(std::uint64_t session);
/// Tells the recorder who its members are, unless it knows.
void announceUse(std::uint64_t communicator);
/// It may be the null handle.
void announceNew(std::uint64_t communicator);
void announceFreed(std::uint64_t communicator);

}  // namespace kernlane::mpi
