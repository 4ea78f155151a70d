# A user's project, which tools/test-install builds against an install.
cmake_minimum_required(VERSION 3.16)
project(client C)

find_package(weft 0.1 REQUIRED)

add_executable(shared embed.c)
target_link_libraries(shared weft::weft)

add_executable(static embed.c)
target_link_libraries(static weft::weft_static)
