# One layout serves `cmake --install`, pip and conda:
#   program   bin/freshet, its modules in lib/freshet, and the shells' completions
#   python    the package `freshet`
#   library   lib/libfreshet.so, its header, and what find_package(Freshet) reads
include(CMakePackageConfigHelpers)

if(SKBUILD)
  set(programs ${SKBUILD_SCRIPTS_DIR})
  set(prefix ${SKBUILD_DATA_DIR})
  set(packages .)
else()
  set(programs bin)
  set(prefix .)
  set(packages lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages)
endif()

# Each finds the modules and the libraries of its own prefix first, and then those that it was built against.
function(freshet_finds_libraries way_to_lib)
  set_target_properties(${ARGN} PROPERTIES INSTALL_RPATH "$ORIGIN/${way_to_lib}/freshet;$ORIGIN/${way_to_lib}"
                                           INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()
get_property(modules GLOBAL PROPERTY freshet_modules)
freshet_finds_libraries(../lib freshet)
freshet_finds_libraries(.. ${modules})
freshet_finds_libraries(../../.. freshet_python)
freshet_finds_libraries(. freshet_library)

install(TARGETS freshet DESTINATION ${programs} COMPONENT program)
install(TARGETS ${modules} DESTINATION ${prefix}/lib/freshet COMPONENT program)
install(FILES cli/completion/bash.sh DESTINATION ${prefix}/share/bash-completion/completions RENAME freshet
        COMPONENT program)
install(FILES cli/completion/zsh.sh DESTINATION ${prefix}/share/zsh/site-functions RENAME _freshet COMPONENT program)
install(FILES cli/completion/fish.sh DESTINATION ${prefix}/share/fish/vendor_completions.d RENAME freshet.fish
        COMPONENT program)

install(TARGETS freshet_python DESTINATION ${packages}/freshet COMPONENT python)
install(DIRECTORY python/freshet DESTINATION ${packages} COMPONENT python PATTERN __pycache__ EXCLUDE)

set_target_properties(freshet_library PROPERTIES EXPORT_NAME freshet)
# A linker with a sysroot, as conda's has, does not follow the library's own path to what it needs.
target_link_options(freshet_library INTERFACE LINKER:-rpath-link,${liburing_LIBDIR})
install(TARGETS freshet_library EXPORT Freshet DESTINATION lib COMPONENT library INCLUDES DESTINATION include)
install(DIRECTORY include/freshet DESTINATION include COMPONENT library)
install(EXPORT Freshet NAMESPACE Freshet:: FILE FreshetConfig.cmake DESTINATION lib/cmake/Freshet COMPONENT library)
write_basic_package_version_file(FreshetConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/FreshetConfigVersion.cmake DESTINATION lib/cmake/Freshet COMPONENT library)
