gpuc_add_part(gpuc_solver OBJECT)
