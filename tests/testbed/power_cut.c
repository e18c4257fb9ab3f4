/* Loaded into Python ahead of the C library, so that it also sees what SQLite and libsndfile write.
 *
 * Once armed, it kills the process at a chosen step under a folder, and keeps what a power cut would need:
 * each file as it was when last synced, and a list of the renames and of the syncs that make them safe.
 * testbed/killing.py does the tearing. Nothing is really synced, which keeps it quick. */
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static char root[PATH_MAX], shadows[PATH_MAX];
static long steps_left;

void arm(const char *watched, const char *kept, long steps)
{
    strcpy(root, watched);
    strcpy(shadows, kept);
    steps_left = steps;
}

static int is_watched(const char *path) { return *root && !strncmp(path, root, strlen(root)); }

static int path_of(int file, char *path)
{
    char link[32];
    sprintf(link, "/proc/self/fd/%d", file);
    const ssize_t length = *root ? readlink(link, path, PATH_MAX - 1) : -1;
    path[length < 0 ? 0 : length] = '\0';
    return is_watched(path);
}

static char *shadow_of(const char *path, char *shadow)
{
    const int start = sprintf(shadow, "%s/", shadows);
    strcpy(shadow + start, path + strlen(root));
    for (char *slash = shadow + start; (slash = strchr(slash, '/'));) *slash = '%';
    return shadow;
}

static void step(void)
{
    if (--steps_left == 0) _exit(9);
}

static void note(const char *kind, const char *first, const char *second)
{
    char list[PATH_MAX + 8];
    sprintf(list, "%s/list", shadows);
    const int file = open(list, O_WRONLY | O_APPEND | O_CREAT, 0666);
    dprintf(file, "%s\t%s\t%s\n", kind, first, second);
    close(file);
}

static void before_change(int file)
{
    char path[PATH_MAX], shadow[PATH_MAX];
    if (!path_of(file, path)) return;
    step();
    const int copy = open(shadow_of(path, shadow), O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (copy < 0) return;
    const int original = open(path, O_RDONLY);
    while (sendfile(copy, original, NULL, 1 << 24) > 0) {}
    close(original);
    close(copy);
}

ssize_t write(int file, const void *data, size_t size)
{
    before_change(file);
    return syscall(SYS_write, file, data, size);
}

ssize_t pwrite64(int file, const void *data, size_t size, off64_t offset)
{
    before_change(file);
    return syscall(SYS_pwrite64, file, data, size, offset);
}

int ftruncate64(int file, off64_t size)
{
    before_change(file);
    return (int)syscall(SYS_ftruncate, file, size);
}

static void forget(const char *path)
{
    char shadow[PATH_MAX];
    unlinkat(AT_FDCWD, shadow_of(path, shadow), 0);
}

int fsync(int file)
{
    char path[PATH_MAX];
    if (!path_of(file, path)) return 0;
    step();
    forget(path);
    note("sync", path, "");
    return 0;
}

int fdatasync(int file) { return fsync(file); }

int syncfs(int file)
{
    char path[PATH_MAX];
    if (!path_of(file, path)) return 0;
    step();
    DIR *folder = opendir(shadows);
    for (struct dirent *entry; (entry = readdir(folder));) unlinkat(dirfd(folder), entry->d_name, 0);
    return closedir(folder);
}

int unlink(const char *path)
{
    if (is_watched(path)) {
        step();
        forget(path);
    }
    return unlinkat(AT_FDCWD, path, 0);
}

int rename(const char *from, const char *to)
{
    char old[PATH_MAX], new[PATH_MAX];
    if (is_watched(from)) {
        step();
        forget(to);
        renameat(AT_FDCWD, shadow_of(from, old), AT_FDCWD, shadow_of(to, new));
        note("rename", from, to);
    }
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
