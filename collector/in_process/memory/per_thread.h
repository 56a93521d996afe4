#pragma once

#include <pthread.h>

namespace kernlane::inject {

/// The calling thread's own `State`, which is made on first use and destroyed with the thread. A thread_local would not
/// do: the loader takes its room from the program's heap, and a thread's last destructors may still call us.
template <class State>
State& perThread() {
  static const pthread_key_t key = [] {
    pthread_key_t made = 0;
    pthread_key_create(&made, [](void* state) { delete static_cast<State*>(state); });
    return made;
  }();
  auto* state = static_cast<State*>(pthread_getspecific(key));
  if (state == nullptr) pthread_setspecific(key, state = new State);
  return *state;
}

}  // namespace kernlane::inject
