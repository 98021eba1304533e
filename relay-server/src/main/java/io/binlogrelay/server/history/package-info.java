/**
 * The store as one history, for the commands that search it or write binlog files from it. Start at {@code History}.
 */
@NullMarked
package io.binlogrelay.server.history;

import org.jspecify.annotations.NullMarked;
