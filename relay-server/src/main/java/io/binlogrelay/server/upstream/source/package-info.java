/**
 * Which server to follow, and what it says of itself.
 *
 * <p>{@code SourceSelector} chooses among the failover candidates; {@code SourceFinder} connects to them and carries the
 * choice out. {@code SourceProbe} asks one server for its {@code SourceFacts}. While the stream runs, three classes
 * notice what it does not show: {@code SourceMonitor} a source to leave, {@code SettingsReader} new settings and unlogged
 * GTIDs, and {@code AheadCandidate} a source that the others have left behind. All of this runs on the syncer's loop.
 */
@NullMarked
package io.binlogrelay.server.upstream.source;

import org.jspecify.annotations.NullMarked;
