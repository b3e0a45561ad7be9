sonoloom_layer(measure USES batch)
pkg_check_modules(libutf8proc REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)
target_link_libraries(sonoloom_measure PRIVATE PkgConfig::libutf8proc)
