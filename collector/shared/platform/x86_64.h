#pragma once

#include <elf.h>
#include <ucontext.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace kernlane::cpu {

constexpr std::size_t kPageSize = 4096;
constexpr std::size_t kCacheLineSize = 64;

/// The general registers and the instruction pointer, by their DWARF numbers.
using Registers = std::array<std::uint64_t, 17>;
constexpr int kFramePointer = 6;
constexpr int kStackPointer = 7;
constexpr int kInstructionPointer = 16;

/// The registers that unwinding needs: those that a callee must keep, the stack pointer and the instruction pointer.
constexpr std::array kSavedRegisterNumbers{3, kFramePointer, 12, 13, 14, 15, kStackPointer, kInstructionPointer};
using SavedRegisters = std::array<std::uint64_t, kSavedRegisterNumbers.size()>;
constexpr std::size_t kSavedStackPointer = 6;

[[gnu::always_inline]] inline void saveRegisters(SavedRegisters& to) {
  asm volatile(
      "mov %%rbx, (%0); mov %%rbp, 8(%0); mov %%r12, 16(%0); mov %%r13, 24(%0); mov %%r14, 32(%0);"
      "mov %%r15, 40(%0); mov %%rsp, 48(%0); lea 0(%%rip), %%rax; mov %%rax, 56(%0)"
      :
      : "c"(to.data())
      : "rax", "memory");
}

/// The registers of the code that a signal interrupted.
inline Registers registersIn(const ucontext_t& context) {
  constexpr std::array kInDwarfOrder{REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
                                     REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  Registers registers{};
  for (std::size_t i = 0; i < registers.size(); ++i) registers[i] = context.uc_mcontext.gregs[kInDwarfOrder[i]];
  return registers;
}

/// The mask that asks perf_event_open for those registers, and their DWARF numbers in the order in which it gives them.
constexpr std::uint64_t kPerfRegisterMask = 0xff01ff;
constexpr std::array kPerfRegisterNumbers{0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15};

/// A call pushes its return address, so that lies just below the frame's canonical address.
inline const std::uint64_t* returnAddressSlot(std::uintptr_t canonicalFrameAddress) {
  return reinterpret_cast<const std::uint64_t*>(canonicalFrameAddress) - 1;
}

/// The instruction with which a loop says that it is spinning, and the most bytes that such a loop takes.
constexpr std::string_view kPauseInstruction = "\xf3\x90";
constexpr std::uint64_t kMaxSpinLoopSize = 24;

inline void prefetchForWriting(const std::byte& byte) { asm("prefetchw %0" : : "m"(byte)); }

/// Returns the kernel's own result, which is the negated error number for a failure. It leaves errno alone.
inline long systemCall(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0, long f = 0) {
  asm volatile("mov %4, %%r10; mov %5, %%r8; mov %6, %%r9; syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(d), "r"(e), "r"(f)
               : "rcx", "r8", "r9", "r10", "r11", "memory");
  return number;
}

/// The relocations that fill a slot with a function's address. The loader may put off the first kind until the call.
constexpr std::uint32_t kLazyRelocation = R_X86_64_JUMP_SLOT;
constexpr std::array<std::uint32_t, 3> kAddressRelocations{kLazyRelocation, R_X86_64_GLOB_DAT, R_X86_64_64};

/// Where glibc keeps a thread's id, counted from its pthread_t.
constexpr std::uint64_t kTidInThreadHandle = 0x2d0;

/// The values that glibc's loader may give $PLATFORM.
constexpr std::array kPlatformNames{"x86_64", "haswell", "xeon_phi"};

/// Defines the function `name`, of up to three arguments. It asks `chooser`, with the same arguments, for another
/// function, and jumps there. That function therefore sees the program's own return address.
#define KERNLANE_DEFINE_JUMP(name, chooser)                                       \
  asm(".pushsection .text; .globl " #name "; .type " #name ", @function; " #name  \
      ": .cfi_startproc; endbr64;"                                                \
      "push %rdi; .cfi_adjust_cfa_offset 8; push %rsi; .cfi_adjust_cfa_offset 8;" \
      "push %rdx; .cfi_adjust_cfa_offset 8; call " #chooser                       \
      ";"                                                                         \
      "pop %rdx; .cfi_adjust_cfa_offset -8; pop %rsi; .cfi_adjust_cfa_offset -8;" \
      "pop %rdi; .cfi_adjust_cfa_offset -8; jmp *%rax; .cfi_endproc; .size " #name ", .-" #name "; .popsection")

}  // namespace kernlane::cpu
