"""Files of named arrays: NumPy's, MATLAB's, HDF5, and the .ts of time-series archives."""
