#pragma once

#include <initializer_list>
#include <map>
#include <string>

namespace freshet {

/// Environment variables by name. They hold secrets.
using CloudVariables = std::map<std::string, std::string>;

/// The environment's variables for the clouds as they are now, with `given` in their place. Those that make up one
/// identity are replaced together. Throws a usage error for a name that only the environment can give.
CloudVariables with_environment(const CloudVariables& given);

/// Whether `with_environment` takes a variable of this name.
bool can_be_given(std::string_view name);

/// The first of these that is set and not empty, or "".
std::string first_variable(const CloudVariables& variables, std::initializer_list<const char*> names);

/// The account that the variables name, or "".
std::string azure_account_of(const CloudVariables& variables);

}  // namespace freshet
