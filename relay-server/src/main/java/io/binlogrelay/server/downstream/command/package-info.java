/**
 * Serves a logged-in client's commands. Start at {@link CommandLoop}, which reads them one at a time; {@link Commands}
 * says what each one does. SQL goes to {@code server.sql}, and from there possibly to the source through a
 * {@link PassThrough}. A dump request hands the connection to {@code downstream.dump}.
 */
@NullMarked
package io.binlogrelay.server.downstream.command;

import org.jspecify.annotations.NullMarked;
