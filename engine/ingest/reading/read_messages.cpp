#include "engine/ingest/reading/read_messages.h"

#include <ranges>

#include "engine/base/text.h"
#include "engine/ingest/batch_messages.h"
#include "engine/schema/names.h"

namespace freshet {

void say_what_was_read(const Job& job, const Execution& total, std::span<const Hold> holds, const Progress& progress) {
  constexpr size_t kMostSaid = 10;
  const Tally& tally = total.tally;
  const std::string_view remedy = job.foreseen != nullptr ? "hints or sample=all" : "hints";
  for (const auto& [path, misfits] : tally.misfits | std::views::take(kMostSaid)) {
    progress.say(formatted("{} did not fit the column {} and went to {}, first '{}' at {}; {} can give it another type",
                           counted(misfits.count, "value"), printable(path_text(path)), job.rules.rescued_column,
                           misfits.example, place_text(job, misfits.first), remedy));
  }
  if (tally.rows_rescued > 0) {
    progress.say(formatted("{} had values that went to {}, first at {}; {} can give them columns",
                           counted(tally.rows_rescued, "row"), job.rules.rescued_column,
                           place_text(job, tally.first_rescued), remedy));
  }
  if (tally.values_dropped > 0) progress.say(formatted("dropped {}", counted(tally.values_dropped, "value")));
  for (const auto& [title, broken] : total.breaches.counted) {
    progress.say(formatted("{} did not meet {}, first at {}", counted(broken.rows, "row"), title,
                           place_text(job, broken.first.place)));
  }
  if (tally.bad_records > 0) {
    progress.say(formatted("left out {}, first at {}: {}", counted(tally.bad_records, "bad record"),
                           place_text(job, tally.first_bad.place), tally.first_bad.reason));
  }
  for (const Hold& hold : holds | std::views::take(kMostSaid)) {
    progress.say(formatted("did not read all of {}: {}", printable(hold.path), hold.reason));
  }
  if (holds.size() > kMostSaid) progress.say(formatted("… and {}", counted(holds.size() - kMostSaid, "more file")));
}

}  // namespace freshet
