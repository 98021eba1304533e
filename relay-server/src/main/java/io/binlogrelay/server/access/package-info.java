/**
 * What an account may read of the binlog: values only, with no knowledge of events. Start at {@link
 * io.binlogrelay.server.access.Access}.
 */
@NullMarked
package io.binlogrelay.server.access;

import org.jspecify.annotations.NullMarked;
