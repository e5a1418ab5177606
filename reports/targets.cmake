find_package(OpenSSL REQUIRED COMPONENTS Crypto)
target_link_libraries(reports PRIVATE OpenSSL::Crypto)

freshet_embed(reports page_files reports/page_files.h reports/page/*)
freshet_embed(reports built_in_results reports/plan/calibration.h reports/results/*.json)

# Uncompressed, since the pages that hold it are read from disk only when a report is made.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import plotly; print(plotly.__path__[0], end='')"
                OUTPUT_VARIABLE plotly COMMAND_ERROR_IS_FATAL ANY)
set(plotly_script ${plotly}/package_data/plotly.min.js)
file(GLOB plotly_licence ${plotly}-*.dist-info/licenses/LICENSE.txt)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/plotly.cpp @ONLY CONTENT [[
#include "reports/page_files.h"

static const unsigned char kScript[] = {
#embed "@plotly_script@"
};
static const unsigned char kLicence[] = {
#embed "@plotly_licence@"
};

std::string_view freshet::plotly_script() { return {reinterpret_cast<const char*>(kScript), sizeof kScript}; }
std::string_view freshet::plotly_licence() { return {reinterpret_cast<const char*>(kLicence), sizeof kLicence}; }
]])
target_sources(reports PRIVATE ${PROJECT_BINARY_DIR}/generated/plotly.cpp)

# inja takes far longer to optimise fully than it will ever run. cli/targets.cmake says why this is not -O0.
set_source_files_properties(reports/html.cpp PROPERTIES COMPILE_OPTIONS -O1)
