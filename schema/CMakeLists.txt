set(root ${PROJECT_BINARY_DIR}/modules/schema)
file(GLOB schemas CONFIGURE_DEPENDS *.fbs)
set(headers ${schemas})
list(TRANSFORM headers REPLACE ".*/(.*)\\.fbs" "${root}/schema/\\1_generated.h")

add_custom_command(OUTPUT ${headers} DEPENDS ${schemas}
  COMMAND ${STRIDA_FLATC} --cpp --scoped-enums -o ${root}/schema ${schemas})
add_library(strida_schema INTERFACE ${headers})
target_include_directories(strida_schema SYSTEM INTERFACE ${root})
target_link_libraries(strida_schema INTERFACE strida_flatbuffers)
