/**
 * What login, commands and dumps share about a client's connection: its id, its row in {@code SHOW PROCESSLIST}, and
 * {@code KILL}. Start at {@link ClientConnection}.
 */
@NullMarked
package io.binlogrelay.server.downstream.connection;

import org.jspecify.annotations.NullMarked;
