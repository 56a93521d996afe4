! Rank 1 is slow to each of ten all-reduces of 400 bytes.
program slow_rank
  implicit none
  include 'mpif.h'
  integer :: rank, step, error
  real :: own(100), total(100)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  own = rank
  do step = 1, 10
    if (rank == 1) call smooth(own)
    call MPI_Allreduce(own, total, 100, MPI_REAL, MPI_SUM, MPI_COMM_WORLD, error)
  end do
  call MPI_Finalize(error)
end program

subroutine smooth(values)
  implicit none
  real :: values(100), began, now
  integer :: i
  call cpu_time(began)
  now = began
  do while (now - began < 0.05)
    do i = 1, 2000
      values(2:) = (values(2:) + values(:99)) / 2
    end do
    call cpu_time(now)
  end do
end subroutine
