#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "engine/flows/option_table.h"

namespace freshet {
namespace {

constexpr std::string_view kIntroduction = R"(# Options

`freshet options` prints this page from the option table in `engine/flows`; change the table, not the page.

`-o KEY=VALUE` takes any name below, in any letter case, with or without `cloudFiles.`, and a flag's name without its
dashes. An unknown option, a refused one, and two spellings that disagree are usage errors (exit status 2).

    freshet load landing/ table/ --format csv -o 'sep=\t' -o cloudFiles.maxFilesPerTrigger=500

| Value | Spelling |
|---|---|
| SIZE | `512MB`, `2GiB`, `10g`. kB, MB and GB count in thousands; KiB, MiB, GiB and a bare k, m or g in 1,024s |
| DURATION | `100ms`, `2s`, `5 minutes`, `1 day` |
| `sep`, `lineSep`, CHARACTER | `\t`, `\n`, `\r`, `\0`, `\\` and `\uXXXX` stand for characters |

An option marked *accepted* changes nothing, because Freshet already works that way. The *Compat* column has the value
that `--compat autoloader` gives an option that you leave out.

Each `load` goes by the options given to it. Those that choose and read files are also stored with the source, so that
`reload` and `files` see the files as its latest batch did.
)";

/// Each item as code, with commas between them.
template <typename Items>
std::string as_code(const Items& items) {
  return comma_list(items, [](const auto& item) { return formatted("`{}`", item); });
}

std::string names_cell(const Option& option) {
  std::vector<std::string> names(option.names.begin(), option.names.end());
  if (!option.flag.empty()) names.insert(names.begin(), formatted("--{}", option.flag));
  return as_code(names);
}

std::string value_cell(const Option& option) {
  if (option.kind == ValueKind::boolean) return "`true`, `false`";
  const std::vector<std::string> values = split_list(option.value, '|');
  return as_code(values) + (option.bare.empty() ? "" : ", or none");
}

std::string compat_cell(const CompatDefault& compat) {
  using enum CompatDefault::When;
  if (compat.value.empty()) return "";
  return formatted("`{}`{}", compat.value,
                   compat.when == with_schema ? " with a schema"
                   : compat.when == for_json  ? " with `--format json`"
                                              : "");
}

std::string meaning_cell(const Option& option) {
  if (option.always_refused()) return formatted("*Refused.* {}", option.refusal);
  std::string out = option.apply != nullptr || option.stands_for != nullptr ? "" : "*Accepted.* ";
  out += option.help;
  if (option.refused.empty()) return out;
  return formatted("{} *Refused:* {}. {}", out, as_code(split_list(option.refused, '|')), option.refusal);
}

}  // namespace

std::string options_page() {
  std::string page(kIntroduction);
  for (const Topic& topic : option_topics()) {
    page +=
        formatted("\n## {}\n\n| Option | Value | Default | Compat | Meaning |\n|---|---|---|---|---|\n", topic.title);
    for (const Option& option : topic.options) {
      page += formatted("| {} | {} | {} | {} | {} |\n", names_cell(option), value_cell(option), option.otherwise,
                        compat_cell(option.compat), meaning_cell(option));
    }
  }
  return page;
}

}  // namespace freshet
