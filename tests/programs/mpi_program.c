// usage: mpi_program PATTERN SLOW_RANK [STEPS [sleep]]
// Each rank takes 4 ms a step, and the slow one 30 ms more. SLOW_RANK is a number, "none" or "each" in turn.
// With "sleep" they take that time off their cores, as though each had a core of its own. Rank 0 prints the loop's time.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { kCount = 1000 };

static int rank, size, sleeps;
static double out[kCount], in[8 * kCount];
static volatile double sink;

static double cpuSeconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

#define SPEND(seconds)                                                         \
  if (sleeps) usleep((seconds) * 1e6);                                         \
  for (double until = cpuSeconds() + (seconds); !sleeps && cpuSeconds() < until;) \
    for (int i = 0; i < 20000; ++i) sink += i

__attribute__((noipa)) static void refine_mesh(void) { SPEND(0.030); }
__attribute__((noipa)) static void relax(void) { SPEND(0.004); }

static void exchange(const char* pattern, int step) {
  const int next = (rank + 1) % size, previous = (rank + size - 1) % size;
  MPI_Request requests[4];
  if (!strcmp(pattern, "allreduce")) {
    MPI_Allreduce(out, in, kCount, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  } else if (!strcmp(pattern, "ring")) {
    if (rank % 2 == 0) MPI_Send(out, kCount, MPI_DOUBLE, next, step, MPI_COMM_WORLD);
    MPI_Recv(in, 2 * kCount, MPI_DOUBLE, MPI_ANY_SOURCE, step, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank % 2 == 1) MPI_Send(out, kCount, MPI_DOUBLE, next, step, MPI_COMM_WORLD);
  } else if (!strcmp(pattern, "halo")) {
    MPI_Irecv(in, kCount, MPI_DOUBLE, previous, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(in + kCount, kCount, MPI_DOUBLE, next, 2, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(out, kCount, MPI_DOUBLE, next, 1, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(out, 8, MPI_DOUBLE, previous, 2, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  } else if (!strcmp(pattern, "polled")) {
    MPI_Iallreduce(MPI_IN_PLACE, in, kCount, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, requests);
    for (int done = 0; !done;) MPI_Test(requests, &done, MPI_STATUS_IGNORE);
  } else if (!strcmp(pattern, "rooted")) {
    MPI_Gather(out, kCount, MPI_DOUBLE, in, kCount, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    MPI_Bcast(in, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  } else if (!strcmp(pattern, "hang")) {
    if (rank == 3 && step == 2) pause();
    if (rank == 0 && step == 2) puts("stuck"), fflush(stdout);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

/// Calls whose arguments are easily misread. It fails if a status is wrong.
static void awkward(void) {
  MPI_Comm half, twin;
  MPI_Request requests[2];
  MPI_Status status;
  int index, count;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  MPI_Comm_dup(half, &twin);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 5, MPI_DOUBLE, half);
  MPI_Alltoall(out, 3, MPI_INT, in, 3, MPI_INT, twin);
  MPI_Scatter(out, 7, rank == 0 ? MPI_CHAR : MPI_DATATYPE_NULL, rank == 0 ? MPI_IN_PLACE : in, 7,
              rank == 0 ? MPI_DATATYPE_NULL : MPI_CHAR, 0, MPI_COMM_WORLD);
  MPI_Sendrecv(out, 2, MPI_INT, rank + 1 < size ? rank + 1 : MPI_PROC_NULL, 9, in, 50, MPI_INT,
               rank > 0 ? rank - 1 : MPI_PROC_NULL, 9, MPI_COMM_WORLD, &status);
  MPI_Get_count(&status, MPI_INT, &count);
  if (count != (rank > 0 ? 2 : 0)) abort();
  MPI_Send_init(out, 11, MPI_CHAR, 1 - rank / 2, 4, twin, &requests[0]);
  MPI_Recv_init(in, 20, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, twin, &requests[1]);
  for (int round = 0; round < 3; ++round) {
    MPI_Startall(2, requests);
    for (int i = 0; i < 3; ++i) MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    if (index != MPI_UNDEFINED) abort();
  }
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
  MPI_Comm_free(&twin);
}

/// In bursts, 200,000 a second in all.
static void timeCalls(int bursts) {
  double spent = 0;
  for (int burst = 0; burst < bursts; ++burst) {
    const double began = MPI_Wtime();
    for (int i = 0; i < kCount; ++i) MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);
    spent += MPI_Wtime() - began;
    usleep(5000);
  }
  printf("%.0f ns a call\n", spent / bursts / kCount * 1e9);
}

/// MPI 4 lets a program do without MPI_Init and MPI_COMM_WORLD.
static int useASession(void) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm all;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
  MPI_Group_free(&group);
  MPI_Allreduce(out, in, 5, MPI_DOUBLE, MPI_SUM, all);
  MPI_Comm_free(&all);
  return MPI_Session_finalize(&session);
}

/// MPI 4's other additions. It fails if a count is cut to 32 bits.
static void useNewerCalls(void) {
  MPI_Request request;
  MPI_Allreduce_init(out, in, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  for (int round = 0; round < 2; ++round) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&request);
  MPI_Isendrecv(out, 9, MPI_CHAR, (rank + 1) % size, 0, in, 9, MPI_CHAR, (rank + size - 1) % size, 0, MPI_COMM_WORLD,
                &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
#ifdef MPICH
  // A negative count is refused, but its lower half alone would be a valid one.
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  if (MPI_Send_c(out, 1 - (1LL << 32), MPI_CHAR, MPI_PROC_NULL, 0, MPI_COMM_WORLD) == MPI_SUCCESS) abort();
#endif
}

int main(int argc, char** argv) {
  if (!strcmp(argv[1], "session")) return useASession();
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int steps = argc > 3 ? atoi(argv[3]) : 20;
  sleeps = argc > 4;
  if (!strcmp(argv[1], "awkward")) {
    awkward();
  } else if (!strcmp(argv[1], "newer")) {
    useNewerCalls();
  } else if (!strcmp(argv[1], "calls")) {
    timeCalls(steps);
  } else {
    const double began = MPI_Wtime();
    for (int step = 0; step < steps; ++step) {
      if (!strcmp(argv[2], "each") ? rank == step * 3 % size : rank == argv[2][0] - '0') refine_mesh();
      relax();
      exchange(argv[1], step);
    }
    if (rank == 0) printf("%.0f ms\n", (MPI_Wtime() - began) * 1e3);
  }
  return MPI_Finalize();
}
