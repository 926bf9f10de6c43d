#include "engine/state/report/report.h"
#include "engine/state/report/timeline/critical_path.h"
#include "engine/state/report/timeline/waits.h"

bool report_timeline(const StatusQuery *query, json_t **out, Error *err)
{
    SCOPED(reader_release) ReportReader reader = {0};
    SCOPED(course_release) RunCourse course = {0};

    if (!reader_open_run(&reader, query, err) || !course_read(&reader, &course, err))
        return false;

    Slots slots = slots_of_course(&course);
    RateWindows windows = windows_of_course(&course);
    json_t *timeline = json_object();

    json_object_set(timeline, "attempts", course.attempts);
    json_object_set_new(timeline, "waits", waits_list(&(Evidence){&course, &slots, &windows}));
    json_object_set_new(timeline, "windows", windows_list(&windows));
    json_object_set_new(timeline, "critical_path", critical_path_list(&course, &slots));
    return reader_finish(&reader, timeline, out, err);
}
