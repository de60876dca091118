"""The two stores: the HDF5 library and the SQLite results index."""
