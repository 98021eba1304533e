/** What statements read and change: the relay's parts, its variables and each session's own. */
@NullMarked
package io.binlogrelay.server.sql.state;

import org.jspecify.annotations.NullMarked;
