nightjar_library(nightjar_base jansson libxxhash libpcre2-8)
target_link_libraries(nightjar_base PUBLIC Threads::Threads m)
