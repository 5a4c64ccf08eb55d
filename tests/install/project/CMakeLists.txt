# A user's project: one program, SOURCE, in LANGUAGE. WANTED goes to find_package.
cmake_minimum_required(VERSION 3.18)
project(user LANGUAGES ${LANGUAGE})

find_package(Allfold ${WANTED} REQUIRED)
find_package(Allfold ${WANTED} REQUIRED) # as a subproject would

if(LANGUAGE STREQUAL "CUDA")
  add_executable(app ${SOURCE})
  target_link_libraries(app Allfold::device)
elseif(SOURCE)
  add_executable(app ${SOURCE})
  # The MPI comes first, which must not put it ahead of Allfold.
  target_link_libraries(app MPI::MPI_${LANGUAGE} Allfold::allfold m)
endif()
