/**
 * The SQL that clients send; there are no sockets here. Start at {@code RelaySession}, which takes a command from bytes
 * to an outcome. {@code Router} decides what goes to the source, and {@code LocalStatements} runs the rest.
 */
@NullMarked
package io.binlogrelay.server.sql;

import org.jspecify.annotations.NullMarked;
