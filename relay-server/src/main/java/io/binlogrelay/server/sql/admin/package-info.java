/** Statements that change the relay: KILL, PURGE and the control of the syncer. Start at {@code AdminStatements}. */
@NullMarked
package io.binlogrelay.server.sql.admin;

import org.jspecify.annotations.NullMarked;
