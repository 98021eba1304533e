/** The SQL that clients send: what the relay answers itself, and what goes to the source. No sockets here. */
@NullMarked
package io.binlogrelay.server.sql;

import org.jspecify.annotations.NullMarked;
