gpuc_add_part(gpuc_bundle_reader OBJECT EXCLUDE writer.cpp)
