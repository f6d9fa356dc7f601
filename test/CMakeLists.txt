include(GoogleTest)

foreach(folder core region graph program backends gpu plan runtime lazy convert bindings sdk tools fuzz reliability)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
