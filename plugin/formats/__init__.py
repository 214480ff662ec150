"""Files in and out: producers' layouts, tables, units and the I/O drivers."""
