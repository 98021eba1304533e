/**
 * The read-only HTTP port: health checks, metrics, and the status as JSON and as a page. Start at {@code Routes}, which
 * lists the paths.
 */
@NullMarked
package io.binlogrelay.server.http;

import org.jspecify.annotations.NullMarked;
