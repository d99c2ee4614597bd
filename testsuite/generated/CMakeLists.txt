# A slice of the random capture types that holds every way across the boundary. README.md in this
# folder has the commands for longer runs.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(source ${CMAKE_CURRENT_BINARY_DIR}/captures_test.cpp)
add_custom_command(
  OUTPUT ${source}
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generate_captures.py
          --seed 1 --count 35 --output ${source}
  DEPENDS generate_captures.py capture_types.py
  COMMENT "Generating capture types"
  VERBATIM)
gpuc_add_runtime_test(captures_test SOURCES ${source})

set(source ${CMAKE_CURRENT_BINARY_DIR}/random_teams_test.cpp)
add_custom_command(
  OUTPUT ${source}
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generate_teams.py
          --seed 1 --count 12 --output ${source}
  DEPENDS generate_teams.py
  COMMENT "Generating kernels of teams"
  VERBATIM)
gpuc_add_runtime_test(random_teams_test SOURCES ${source})
