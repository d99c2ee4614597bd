gpuc_add_part(gpuc_abi OBJECT)
