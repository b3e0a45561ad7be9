# Writes OUTPUT, which defines emulator::ptx::sources() from FILES. Each file is named as its source, with .ptx added.
set(code "#include \"tests/emulator/ptx/ptx.h\"\nusing namespace std::literals;\n")
string(APPEND code "std::span<const emulator::ptx::Source> emulator::ptx::sources() {\nstatic const Source all[] = {\n")
foreach(path ${FILES})
    file(READ ${path} text)
    cmake_path(GET path STEM LAST_ONLY source)
    string(APPEND code "{\"${source}\", R\"ptx(${text})ptx\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "${code}};\nreturn all;\n}\n")
