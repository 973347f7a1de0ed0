"""What everything runs on: compiled kernels, threads, processes, memory and progress."""
