cmake_minimum_required(VERSION 3.20)
project(CountRows LANGUAGES CXX)

find_package(Freshet REQUIRED)
add_executable(count_rows count_rows.cpp)
target_link_libraries(count_rows PRIVATE Freshet::freshet)
