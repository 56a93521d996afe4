"""NCCL describes a call before it looks at the communicator, so these need no GPU. Each of them fails."""
import ctypes
import sys

nccl = ctypes.CDLL(sys.argv[1])
FLOAT, SUM, count = 7, 0, ctypes.c_size_t
nccl.ncclAllReduce(None, None, count(1000), FLOAT, SUM, None, None)
nccl.ncclBroadcast(None, None, count(30), FLOAT, 2, None, None)
nccl.ncclSend(None, count(5), FLOAT, 3, None, None)
