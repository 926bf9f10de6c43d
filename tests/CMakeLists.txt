pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# unit/PART/test_NAME.c is one program, linked to the library of the top-level folder PART.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*/test_*.c)
foreach(source ${unit_tests})
    cmake_path(GET source STEM name)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME part)
    add_executable(${part}_${name} ${source})
    target_link_libraries(${part}_${name} PRIVATE nightjar_${part} PkgConfig::cmocka)
    add_test(NAME ${part}_${name} COMMAND ${part}_${name})
endforeach()

add_library(full_disk MODULE soak/full_disk.c)

# A sanitizer reads the clock before it is ready to check anything.
add_library(shifted_clock MODULE model/shifted_clock.c)
target_compile_options(shifted_clock PRIVATE -fno-sanitize=all)
target_link_options(shifted_clock PRIVATE -fno-sanitize=all)

set(keys_page ${PROJECT_SOURCE_DIR}/docs/keys.md)
add_executable(key_reference ${PROJECT_SOURCE_DIR}/scripts/key_reference.c)
target_link_libraries(key_reference PRIVATE nightjar_engine)
add_custom_target(keys_page COMMAND key_reference --write ${keys_page})
add_test(NAME keys_page_is_current COMMAND key_reference --check ${keys_page})
