# A user's project, for loop.sh.
cmake_minimum_required(VERSION 3.22)
project(shop C)
find_package(Anneal REQUIRED)
add_executable(shop program.c)
anneal_optimize(shop NAME ${NAME})
