#pragma once

// A slot that nothing reads keeps the server's log until its disk is full.

#include "engine/connectors/postgres/position.h"

namespace freshet::postgres {

/// Drops the position's slot and, if Freshet made it, its publication, and says what it did.
void tear_down(Connection& connection, const ConnectorJob& job, const Position& position);

/// As Connector::release. It throws nothing that the server says.
void release(const ConnectorJob& job, const Bookmark& bookmark, const ConnectorJob& successor, bool is_same_place);

}  // namespace freshet::postgres
