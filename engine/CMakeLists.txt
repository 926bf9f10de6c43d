nightjar_library(nightjar_engine yaml-0.1 sqlite3)
target_link_libraries(nightjar_engine PUBLIC nightjar_web nightjar_base)
target_compile_definitions(nightjar_engine PUBLIC
    NIGHTJAR_VERSION="${PROJECT_VERSION}"
    NIGHTJAR_HELPER="../${NIGHTJAR_HELPER_FOLDER}/nightjar-task")

add_executable(nightjar main.c)
target_link_libraries(nightjar PRIVATE nightjar_engine)
set_target_properties(nightjar PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS nightjar DESTINATION bin)
