"""What every layer needs: errors, settings, compiled kernels, threads and progress."""
