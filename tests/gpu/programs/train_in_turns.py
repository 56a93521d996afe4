"""Runs train.py's steps whenever it is asked, and answers with their median time. usage: train_in_turns.py SOCKET"""
import socket
import statistics
import sys

address = sys.argv[1]
sys.argv[1:] = ["1"]
import train

with socket.socket(socket.AF_UNIX) as link:
    link.connect(address)
    while link.recv(1):
        link.sendall(str(1e3 * statistics.median(train.step() for _ in range(5))).encode())
