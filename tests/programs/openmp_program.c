// Ten regions of three threads. In each, one thread keeps the others at a barrier for 5 ms.

#include <omp.h>
#include <unistd.h>

int main(void) {
  for (int region = 0; region < 10; ++region) {
#pragma omp parallel num_threads(3)
    {
      if (omp_get_thread_num() == 1) usleep(5000);
#pragma omp barrier
    }
    usleep(20000);
  }
  return 0;
}
