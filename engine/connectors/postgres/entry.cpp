#include "engine/base/module.h"
#include "engine/connectors/postgres/capture.h"
#include "engine/connectors/postgres/query_database.h"

namespace freshet {

FRESHET_ENTRY Connector* freshet_connector(const ConnectorJob& job) {
  return (job.settings.mode == SyncMode::cdc ? postgres::make_capture(job) : postgres::make_querying(job)).release();
}

}  // namespace freshet
