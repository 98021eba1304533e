/**
 * What each stored transaction did to which table: its rows by operation, and its statements. Start at
 * {@code ChangeReader}.
 */
@NullMarked
package io.binlogrelay.server.changes;

import org.jspecify.annotations.NullMarked;
