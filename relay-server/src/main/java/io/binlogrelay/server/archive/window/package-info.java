/**
 * The cache through which archived bytes are read, so that readers share requests. Start at {@link
 * io.binlogrelay.server.archive.window.WindowCache}.
 */
@NullMarked
package io.binlogrelay.server.archive.window;

import org.jspecify.annotations.NullMarked;
