/**
 * A MySQL client, used by the syncer, the check command and pass-through. {@code SourceClient} connects and logs in;
 * the {@code SourceConnection} that it returns runs queries and a dump.
 */
@NullMarked
package io.binlogrelay.server.client;

import org.jspecify.annotations.NullMarked;
