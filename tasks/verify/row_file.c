#include "tasks/verify/row_file.h"

#include "base/units.h"

bool row_file_add(RowFile *rows, Value bytes, uint64_t *offset, Error *err)
{
    Buffer *unwritten = &rows->unwritten;

    if (unwritten->size >= MIB) {
        if (!scratch_append(&rows->file, unwritten->bytes, unwritten->size, err))
            return false;
        unwritten->size = 0;
    }
    *offset = rows->file.size + unwritten->size;
    buffer_add(unwritten, &bytes.size, sizeof bytes.size);
    buffer_add(unwritten, bytes.bytes, bytes.size);
    return true;
}

static bool read_at(const RowFile *rows, uint64_t offset, void *into, size_t size, Error *err)
{
    if (offset < rows->file.size)
        return scratch_read(&rows->file, offset, into, size, err);
    memcpy(into, rows->unwritten.bytes + (offset - rows->file.size), size);
    return true;
}

bool row_file_read(const RowFile *rows, uint64_t offset, Buffer *into, Error *err)
{
    size_t size;

    if (!read_at(rows, offset, &size, sizeof size, err))
        return false;
    into->size = 0;
    buffer_reserve(into, size);
    into->size = size;
    return read_at(rows, offset + sizeof size, into->bytes, size, err);
}

void row_file_release(RowFile *rows)
{
    scratch_release(&rows->file);
    buffer_release(&rows->unwritten);
}
