// The names that the C library defines. They are listed, and not looked up, so that every machine
// accepts the same names for an exported function.
#pragma once

#include <string>
#include <string_view>

namespace weft::detail {

/// Of <math.h> and <complex.h>, for `double`, with the common extensions.
inline constexpr std::string_view c_maths_names =
    " acos acosh asin asinh atan atan2 atanh cabs cacos cacosh canonicalize carg casin casinh"
    " catan catanh cbrt ccos ccosh ceil cexp cimag clog clog10 conj copysign cos cosh cpow cproj"
    " creal csin csinh csqrt ctan ctanh erf erfc exp exp10 exp2 expm1 fabs fdim floor fma fmax"
    " fmaximum fmaxmag fmin fminimum fminmag fmod frexp fromfp hypot ilogb j0 j1 jn ldexp lgamma"
    " llogb llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter"
    " nextdown nextup pow remainder remquo rint round roundeven scalbln scalbn sin sincos sinh"
    " sqrt tan tanh tgamma totalorder trunc y0 y1 yn ";

/// The rest of ISO C17.
inline constexpr std::string_view c_standard_names =
    " abort abs aligned_alloc asctime at_quick_exit atexit atof atoi atol atoll bsearch btowc"
    " c16rtomb c32rtomb call_once calloc clearerr clock ctime difftime div exit fclose"
    " feclearexcept fegetenv fegetexceptflag fegetround feholdexcept feof feraiseexcept ferror"
    " fesetenv fesetexceptflag fesetround fetestexcept feupdateenv fflush fgetc fgetpos fgets"
    " fgetwc fgetws fopen fprintf fputc fputs fputwc fputws fread free freopen fscanf fseek"
    " fsetpos ftell fwide fwprintf fwrite fwscanf getc getchar getenv gets getwc getwchar gmtime"
    " imaxabs imaxdiv isalnum isalpha isblank iscntrl isdigit isgraph islower isprint ispunct"
    " isspace isupper iswalnum iswalpha iswblank iswcntrl iswctype iswdigit iswgraph iswlower"
    " iswprint iswpunct iswspace iswupper iswxdigit isxdigit labs ldiv llabs lldiv localeconv"
    " localtime longjmp malloc mblen mbrlen mbrtoc16 mbrtoc32 mbrtowc mbsinit mbsrtowcs mbstowcs"
    " mbtowc memchr memcmp memcpy memmove memset mktime perror printf putc putchar puts putwc"
    " putwchar qsort quick_exit raise rand realloc remove rename rewind scanf setbuf setjmp"
    " setlocale setvbuf signal snprintf sprintf srand sscanf stderr stdin stdout strcat strchr"
    " strcmp strcoll strcpy strcspn strerror strftime strlen strncat strncmp strncpy strpbrk"
    " strrchr strspn strstr strtod strtof strtoimax strtok strtol strtold strtoll strtoul strtoull"
    " strtoumax strxfrm swprintf swscanf system time timespec_get tmpfile tmpnam tolower toupper"
    " towctrans towlower towupper ungetc ungetwc vfprintf vfscanf vfwprintf vfwscanf vprintf"
    " vscanf vsnprintf vsprintf vsscanf vswprintf vswscanf vwprintf vwscanf wcrtomb wcscat wcschr"
    " wcscmp wcscoll wcscpy wcscspn wcsftime wcslen wcsncat wcsncmp wcsncpy wcspbrk wcsrchr"
    " wcsrtombs wcsspn wcsstr wcstod wcstof wcstoimax wcstok wcstol wcstold wcstoll wcstombs"
    " wcstoul wcstoull wcstoumax wcsxfrm wctob wctomb wctrans wctype wmemchr wmemcmp wmemcpy"
    " wmemmove wmemset wprintf wscanf ";

/// Those of POSIX, Linux and glibc that programs commonly use, or that are ordinary words.
inline constexpr std::string_view c_system_names =
    " accept access acct alarm asprintf backtrace basename bcmp bcopy bind brk bzero chdir chmod"
    " chown chroot clock_getres clock_gettime clock_nanosleep clone close closedir connect creat"
    " daemon daylight dirfd dirname dladdr dlclose dlerror dlopen dlsym dprintf drand48 drem dremf"
    " dreml dup dup2 dup3 environ err error errx execl execle execlp execv execve execvp fadd"
    " faddl fchdir fchmod fchown fcntl fdatasync fdiv fdivl fdopen ffma ffmal ffs ffsl ffsll"
    " fileno finite finitef finitel flock fmemopen fmul fmull fnmatch fork fseeko fsqrt fsqrtl"
    " fstat fsub fsubl fsync ftello ftruncate ftw gamma gammaf gammal getcwd getdelim getegid"
    " geteuid getgid gethostname getline getopt getpagesize getpid getppid getrandom getrlimit"
    " getrusage gettid gettimeofday getuid glob gmtime_r htonl htons iconv index insque ioctl"
    " isascii isatty isinf isinff isinfl isnan isnanf isnanl kill killpg lchown lfind link linkat"
    " listen localtime_r lockf login logout lrand48 lsearch lseek lstat madvise memalign memccpy"
    " memmem mempcpy memrchr mkdir mkdtemp mkfifo mknod mkstemp mktemp mlock mmap mount mprotect"
    " mremap msgctl msgget msgrcv msgsnd msync munlock munmap nanosleep nexttoward nexttowardf"
    " nexttowardl nftw nice ntohl ntohs open openat opendir optarg opterr optind optopt pause"
    " pclose pipe pipe2 poll popen ppoll prctl pread preadv profil pselect ptrace putenv pwrite"
    " pwritev qsort_r rand_r random read readdir readlink readv realpath reboot recv recvfrom"
    " recvmsg regcomp regexec regfree remque revoke rindex rmdir sbrk scalb scalbf scalbl"
    " sched_getaffinity sched_setaffinity sched_yield select sem_destroy sem_init sem_post"
    " sem_wait semctl semget semop send sendfile sendmsg sendto setenv setgid setpgid setrlimit"
    " setsid setuid shm_open shmat shmctl shmdt shmget shutdown sigaction signgam significand"
    " significandf significandl sigprocmask sleep socket splice srand48 srandom stat statfs statx"
    " stpcpy stpncpy strcasecmp strdup strncasecmp strndup strnlen strsep strsignal strtok_r swab"
    " symlink sync syscall sysconf sysinfo syslog tee timegm times timezone toascii truncate"
    " tsearch tzname tzset ulimit umask umount uname unlink unsetenv unshare usleep utime utimes"
    " valloc vasprintf vdprintf vfork wait wait4 waitid waitpid warn warnx write writev ";

inline bool is_in_c_library(std::string_view name) {
  const auto lists = [](std::string_view list, std::string_view entry) {
    return list.find(' ' + std::string(entry) + ' ') != std::string_view::npos;
  };
  for (const std::string_view type : {"", "f", "l", "f32", "f64", "f128", "f32x", "f64x"}) {
    if (name.ends_with(type) && lists(c_maths_names, name.substr(0, name.size() - type.size()))) {
      return true;
    }
  }
  for (const std::string_view family : {"cnd_", "mtx_", "thrd_", "tss_", "posix_", "pthread_"}) {
    if (name.starts_with(family)) {
      return true;
    }
  }
  const auto has_name = [&](std::string_view list) { return lists(list, name); };
  return has_name(c_standard_names) || has_name(c_system_names);
}

}  // namespace weft::detail
